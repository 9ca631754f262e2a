"""Figures and tables, made from what run folders record and from nothing else."""
