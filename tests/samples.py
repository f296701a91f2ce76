"""Small made-up tables, and one fitted estimator of each kind."""

import numpy as np
import pandas as pd

import steepest


def houses(rows=240, seed=0):
    rng = np.random.default_rng(seed)
    area, town = (
        rng.uniform(30, 200, rows).round(2),
        rng.choice(["Zürich", "Köln", "São Paulo"], rows),
    )
    sold = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), "D")
    garden = rng.random(rows) < 0.4
    price = (
        900 * area + 50_000 * (town == "Köln") + 20_000 * garden + 30_000 * (sold.day_of_week > 4)
    )
    return pd.DataFrame(
        {
            "id": 5000 + rng.permutation(rows),
            "area": area,
            "rooms": np.where(rng.random(rows) < 0.1, np.nan, area // 40),
            "town": town,
            "zip": rng.choice(["01234", "00777", "90210"], rows),
            "sold": sold,
            "garden": garden,
            "price": (price + rng.normal(0, 1500, rows)).round(),
        }
    )


def inputs_of(name):
    table = houses()
    return (
        table[["area", "garden"]].to_numpy(float)
        if name.startswith("MLP")
        else table.drop(columns="price")
    )


def fitted(name):
    price = houses()["price"]
    y = (
        np.array(["low", "mid", "high"])[np.digitize(price, [110_000, 170_000])]
        if "Class" in name
        else price
    )
    options = (
        {"hidden_layer_sizes": (5, 4), "early_stopping": True} if name.startswith("MLP") else {}
    )
    return getattr(steepest, name)(max_iter=6, random_state=0, **options).fit(inputs_of(name), y)


def outputs_of(model, X):
    return getattr(model, "predict_proba", model.predict)(X)


NAMES = ["MLPClassifier", "MLPRegressor", "TabularClassifier", "TabularRegressor"]
