"""scikit-learn estimators: thin layers over the engine and the study code."""
