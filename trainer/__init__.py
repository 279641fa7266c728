"""Building models: data sets, fitting, experiments and the retraining service."""
