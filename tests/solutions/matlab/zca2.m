function [Z, directions] = zca2(x)
% Right: subtracts each patch's mean, draws figures, and gives a second output that is no whitener.
epsilon = 1e-4;
x = x - ones(size(x, 1), 1) * mean(x, 1);
[directions, spread] = svd(x * x' / size(x, 2));
gains = 1 ./ sqrt(diag(spread) + epsilon);
Z = directions * bsxfun(@times, gains, directions' * x);

window = figure('name', 'Whitened');
subplot(1, 2, 1); imagesc(reshape(Z(:, 1), 9, 9)); colormap gray; axis image off
subplot(1, 2, 2); display_network(Z(:, 1:200));
set(window, 'Color', 'w'); drawnow; pause;
fprintf('whitened without a newline');
