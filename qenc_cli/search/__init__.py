"""Evolving feature maps for the kernel SVM (after Wang, arXiv:2309.03307)."""
