site_name: pz_gridworlds
site_description: Multi-agent reinforcement learning games as PettingZoo environments, on one compiled engine
strict: true
use_directory_urls: false # so that the paths in <img> tags hold, as in plain Markdown
theme:
  name: material
  font: false
  palette: { primary: blue grey }
  features: [navigation.sections, navigation.footer, content.code.copy, search.highlight]
validation: { omitted_files: warn, anchors: warn }
exclude_docs: "*.py\n__pycache__/"
hooks: [docs/site_hooks.py]
markdown_extensions: [pymdownx.highlight, pymdownx.superfences, tables, { toc: { permalink: true } }]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            heading_level: 2
            show_bases: false
            show_source: false
            separate_signature: true
            merge_init_into_class: true
            filters: ["!^_"]
nav:
  - Home: index.md
  - install.md
  - tutorial.md
  - Games:
      - games/index.md
      - games/snake.md
      - games/lasertag.md
      - games/harvest.md
      - games/cleanup.md
      - games/collision_avoidance.md
      - games/soccer.md
      - games/treasure_hunt.md
      - games/foraging.md
      - games/matrix.md
      - games/kitchen.md
      - games/warehouse.md
  - How to:
      - how_to/own_method.md
      - how_to/own_algorithm.md
      - how_to/own_sensor.md
      - how_to/curriculum.md
      - how_to/shape_rewards.md
      - how_to/onnx.md
      - how_to/people.md
      - how_to/compare.md
      - how_to/weights_and_biases.md
  - Manual:
      - environments.md
      - sensors.md
      - maps.md
      - viewer.md
      - experiments.md
      - recordings.md
      - evaluation.md
      - training.md
      - partners.md
      - gpu.md
      - studies.md
      - integrations.md
      - own_game.md
      - glossary.md
  - Figures:
      - baselines.md
      - results.md
      - performance.md
  - Reference:
      - reference/package.md
      - reference/environments.md
      - reference/tools.md
      - reference/engine.md
  - The project:
      - migration.md
      - compatibility.md
      - architecture.md
not_in_nav: examples/*
