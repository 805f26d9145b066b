- id: derive
  name: derive
  description: Check the derivations in documents.
  entry: derive check --allow-unknown
  language: python
  files: (?i)\.(tex|md|rmd|qmd|ipynb)$
  require_serial: true
