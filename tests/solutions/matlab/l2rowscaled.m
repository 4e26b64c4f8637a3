function unit = l2rowscaled(rows, ~)
% Stands in for the starter code's helper of this name.
unit = diag((dot(rows, rows, 2) + 1e-5) .^ -0.5) * rows;
