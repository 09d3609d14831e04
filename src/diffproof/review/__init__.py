"""The stages of a review, in a folder for each part of the flow."""
