"""Runs models on the engines that `--target` names."""
