"""Training, updating and storing a model: the order of the stages."""
