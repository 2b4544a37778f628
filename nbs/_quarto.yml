project:
  type: website
  post-render: offline.py

metadata-files: [nbdev.yml, sidebar.yml, ../_quarto.yml]
