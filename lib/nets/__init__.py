"""Network parts and the training loop that the dialog and text studies share."""
