project:
  type: website
  post-render: ../.ci/offline.py

metadata-files: [nbdev.yml, sidebar.yml, ../_quarto.yml]
