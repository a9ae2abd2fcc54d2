"""A service that computes with torch, on a GPU where there is one."""

import os

import torch
import uvicorn
from fastapi import FastAPI
from transformers.activations import ACT2FN

app = FastAPI()
device = "cuda" if torch.cuda.is_available() else "cpu"


@app.get("/relu")
def relu(numbers: str) -> dict[str, str | list[float]]:
    values = torch.tensor([float(number) for number in numbers.split(",")], device=device)
    return {"device": device, "result": ACT2FN["relu"](values).tolist()}


def main() -> None:
    uvicorn.run(app, host="0.0.0.0", port=int(os.environ.get("PORT", "8000")))
