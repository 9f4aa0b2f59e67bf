"""`derive web`: a static page in which derive itself runs, under Pyodide.

in the page      engine does each job, with question, view, plot, practice and homework; special stands in for SciPy
on the desk      site builds it, from packages, examples and the files in page/; server shows it
"""
