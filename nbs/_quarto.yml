project:
  type: website
  resources: [site.js]
  pre-render: ../.ci/pages.py
  post-render: ../.ci/publish.py

metadata-files: [nbdev.yml, sidebar.yml, ../_quarto.yml]
