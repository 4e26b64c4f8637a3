function [cost, grad] = softICACost(theta, x, params)
% Right: a mean over patches, with helpers that lie beside it.
raw = reshape(theta, params.numFeatures, params.n);
W = l2rowscaled(raw, 1);
code = W * x;
miss = W' * code - x;
soft = sqrt(code .^ 2 + params.epsilon);
cost = (params.lambda * sum(soft(:)) + 0.5 * sum(miss(:) .^ 2)) / params.m
slope = ((params.lambda * code ./ soft + W * miss) * x' + code * miss') / params.m;
grad = l2rowscaledg(raw, W, slope, 1);
grad = grad(:);
