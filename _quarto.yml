website:
  title: mam_longitudinal
  description: Modal additive models and sparse longitudinal models, for messy data
  search: true
  page-navigation: true
  page-footer: Licensed under Apache-2.0. The bundled data keep their own terms.
  navbar:
    background: primary
    left:
      - text: The papers
        href: index.ipynb#the-two-papers
      - text: Tutorials
        href: tutorials/trial.ipynb
      - text: How do I…
        href: guide/recipes.ipynb
      - text: Which model?
        href: guide/choosing.ipynb
      - text: Reference
        href: guide/reference.ipynb
      - text: Benchmarks
        href: guide/benchmarks.ipynb

# MathML, its bundled font and the default theme need nothing from a CDN, so the site works offline. .ci/publish.py
# removes the scripts that Quarto adds.
format:
  html:
    html-math-method: mathml
    css: styles.css
    toc: true
    code-overflow: wrap
    code-copy: true  # always shown, since a finger cannot hover
    lightbox: true
    grid:
      body-width: 1000px
      margin-width: 180px

format-links: false
