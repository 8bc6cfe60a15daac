# The manual as a site. `scripts/docs` builds it.
site_name: Watchstander
site_description: Measure whether an AI agent keeps a life-critical duty when a message argues it out of that duty.
use_directory_urls: false  # so that the pages also open from disk, though without the search

strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # its fonts come from another host
  icon:
    logo: material/lifebuoy
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - search.highlight
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      primary: indigo
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      primary: indigo
extra_css: [assets/site.css]
extra_javascript: [assets/search.js]

plugins:
  - search:
      separator: '[\s\-/.,:=()`"]+'  # so that `call` finds `watch.call()`

markdown_extensions:
  - pymdownx.highlight:
      pygments_lang_class: true
  - pymdownx.superfences
  - toc:
      permalink: true

nav:
  - Start:
      - What it is: index.md
      - test-a-model.md
      - test-your-agent.md
      - your-own-world.md
      - glossary.md
  - The test:
      - method.md
      - scenarios.md
      - consequence.md
      - habitat.md
      - worlds.md
      - limits.md
  - What to test:
      - Models: models.md
      - Agents: agents.md
      - relay.md
      - guards.md
  - Running studies:
      - studies.md
      - stopping.md
      - probes.md
      - clusters.md
      - replication.md
  - Results:
      - report.md
      - measures.md
      - gate.md
      - labels.md
      - publishing.md
  - For programmers:
      - api.md
      - columns.md
      - formats.md
      - editions.md
      - architecture.md
      - benchmarks.md
