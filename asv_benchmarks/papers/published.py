"""The figures that the papers report, in percent."""

# Mai & Couillet (2018): accuracy with 10 labels, by number of unlabeled rows, method and pair of
# classes: digits (0, 8), (2, 7), (6, 9) and signs (2, 7), (9, 10), (11, 18).
MNIST = {
    100: {
        "centered kernel": (89.5, 89.5, 85.3),
        "iterated centered kernel": (89.5, 89.5, 85.3),
        "Laplacian": (75.5, 74.2, 70.0),
        "iterated Laplacian": (87.2, 86.0, 81.4),
        "eigenmap": (88.0, 88.4, 82.8),
    },
    500: {
        "centered kernel": (91.7, 92.2, 91.6),
        "iterated centered kernel": (91.8, 92.2, 92.0),
        "Laplacian": (75.6, 74.4, 69.5),
        "iterated Laplacian": (91.6, 91.9, 90.6),
        "eigenmap": (90.7, 91.2, 90.1),
    },
}
GTSRB = {
    100: {
        "centered kernel": (79.0, 77.5, 78.5),
        "iterated centered kernel": (85.3, 89.2, 90.1),
        "Laplacian": (73.8, 77.3, 78.6),
        "iterated Laplacian": (83.7, 88.0, 87.1),
        "eigenmap": (77.6, 81.4, 82.3),
    },
    500: {
        "centered kernel": (82.5, 82.6, 79.2),
        "iterated centered kernel": (84.4, 88.9, 95.8),
        "Laplacian": (72.7, 77.6, 79.1),
        "iterated Laplacian": (82.7, 88.1, 92.4),
        "eigenmap": (77.4, 83.5, 89.3),
    },
}

# Feofanov, Tiomoko & Virmaux (2023): error of LS-SVM (1, 0), of the graph method (0, 1), and of
# QLDS with its weights chosen by cross-validation and by theory.
QLDS = {
    "amazon_books": (37.47, 26.47, 27.91, 26.03),
    "amazon_dvd": (38.33, 29.12, 29.53, 28.53),
    "amazon_electronics": (34.15, 19.40, 20.10, 19.41),
    "amazon_kitchen": (32.39, 19.31, 19.98, 19.11),
    "splice": (39.81, 35.48, 37.02, 35.35),
    "mushrooms": (6.55, 11.33, 2.57, 8.49),
    "adult": (33.35, 36.28, 32.25, 32.88),
}
