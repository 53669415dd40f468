"""The models. A family is a folder with `settings.py`, `model.py` and its kernels; the modules here serve them all."""
