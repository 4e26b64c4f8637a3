function back = l2rowscaledg(rows, unit, slope, ~)
% Stands in for the starter code's helper of this name.
across = slope - diag(dot(slope, unit, 2)) * unit;
back = diag((dot(rows, rows, 2) + 1e-5) .^ -0.5) * across;
