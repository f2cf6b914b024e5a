"""The servers that nextclose is measured against. uvicorn starts them as factories."""

import os
from pathlib import Path

import pandas as pd
from fastapi import FastAPI, Response


def empty():
    """A route that does nothing but return the bytes of a forecast."""
    app, body = FastAPI(), Path(os.environ["BODY"]).read_bytes()

    @app.get("/v1/forecast")
    async def forecast():
        return Response(body, media_type="application/json")

    return app


def tutorial():
    """The usual way: pandas and Keras `predict` in the route, on prices already in memory."""
    import keras

    app, frames = FastAPI(), dict(iter(pd.read_parquet(os.environ["PRICES"]).groupby("Ticker")))
    model = keras.Sequential([keras.Input((10, 5)), keras.layers.LSTM(32), keras.layers.Dense(10)])

    @app.get("/v1/forecast")
    def forecast(ticker: str):
        frame = frames[ticker][["Open", "High", "Low", "Close", "Volume"]]
        mean, deviation = frame.mean(), frame.std() + 1e-9
        window = ((frame - mean) / deviation).tail(10).to_numpy()[None]
        return {"forecast": (model.predict(window, verbose=0)[0] * deviation["Close"] + mean["Close"]).tolist()}

    return app
