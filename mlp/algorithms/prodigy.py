from dataclasses import dataclass

import numpy as np

from mlp.algorithm import Algorithm, Training, hyperparameter, log, log1m
from mlp.arithmetic import dot


@dataclass(frozen=True)
class Prodigy(Algorithm):
    """Adam on Dg, at the rate αD, where D estimates the distance to the solution: D ← max(D, r / |s|₁).

    r and s are sums of αD²·g·(w₀ − w) and αD²·g, which fade by √β₂ a step. α includes Adam's bias correction.
    """

    learning_rate: float = hyperparameter(1.0, above=0, tune=log(0.1, 5), tune_incremental=log(0.02, 2))
    beta1: float = hyperparameter(0.9, at_least=0, below=1, tune=log1m(0.6, 0.99))
    beta2: float = hyperparameter(
        0.999, at_least=0, below=1, tune=log1m(0.97, 0.9999), tune_incremental=log1m(0.99, 0.9999)
    )
    epsilon: float = hyperparameter(1e-8, above=0)
    weight_decay: float = hyperparameter(0.0, at_least=0)
    initial_distance: float = hyperparameter(1e-6, above=0)

    display_name = "Prodigy"
    citation = """@inproceedings{mishchenko2024,
  author = {Mishchenko, Konstantin and Defazio, Aaron},
  title = {Prodigy: An expeditiously adaptive parameter-free learner},
  booktitle = {Proceedings of the 41st International Conference on Machine Learning}, year = {2024}
}"""

    def run(self, t: Training) -> None:
        start, back, s = t.weights.copy(), np.zeros_like(t.weights), np.zeros_like(t.weights)
        mean, square = np.zeros_like(t.weights), np.zeros_like(t.weights)
        distance, r, fade = self.initial_distance, 0.0, np.sqrt(self.beta2)
        power1 = power2 = 1.0
        while t.next():
            power1, power2 = power1 * self.beta1, power2 * self.beta2
            rate = self.learning_rate * distance * np.sqrt(1 - power2) / (1 - power1)
            for i in range(len(t.weights)):
                scaled = distance * t.gradient[i]
                mean[i] = self.beta1 * mean[i] + (1 - self.beta1) * scaled
                square[i] = self.beta2 * square[i] + (1 - self.beta2) * scaled**2
                s[i] = fade * s[i] + rate * scaled
                back[i] = start[i] - t.weights[i]
            r = fade * r + rate * distance * dot(t.gradient, back)
            size = 0.0
            for i in range(len(t.weights)):
                size += abs(s[i])
            distance = r / size if r > distance * size else distance
            epsilon, kept = distance * self.epsilon, 1 - rate * self.weight_decay
            for i in range(len(t.weights)):
                t.weights[i] = kept * t.weights[i] - rate * mean[i] / (np.sqrt(square[i]) + epsilon)
            t.note("D", distance)
