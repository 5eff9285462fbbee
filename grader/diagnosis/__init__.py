def explain(*a,**k): pass
