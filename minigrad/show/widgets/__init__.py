"""Interactive pictures, for JupyterLab."""
