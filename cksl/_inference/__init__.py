"""All that sees labels: leave-one-out, weights, the decision, estimates and suggestions."""
