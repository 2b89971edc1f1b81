"""Roughness from age and traffic: the Laos paper's method, and the default one."""
