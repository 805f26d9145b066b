"""From a model's hypotheses to the trees of its log-likelihood, E-step, M-step, gradient and Hessian."""
