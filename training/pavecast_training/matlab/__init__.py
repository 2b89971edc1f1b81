"""Takes Sugeno systems from MATLAB's .fis files, and gives ours back in that form."""
