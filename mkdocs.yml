site_name: slipangle
site_dir: build/site
strict: true
use_directory_urls: false # so that the site opens from disk too
exclude_docs: tools/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
theme: readthedocs
hooks: [docs/tools/site_hooks.py]
extra_css: [styles/tables.css]
markdown_extensions:
  - toc: { permalink: true }
nav:
  - Start: [Home: index.md, tutorial.md, changes.md]
  - Environments:
      - All envs: envs/index.md
      - envs/actions.md
      - envs/observations.md
      - envs/camera.md
      - envs/racing.md
      - envs/drift.md
      - envs/stunt-jump.md
      - envs/grand-prix.md
      - envs/pixel-racing.md
      - envs/off-road.md
      - envs/parking.md
  - Guides:
      - Train: [guides/training.md, guides/seeing.md, guides/cluster.md]
      - Race: [guides/races.md, guides/network.md]
      - Evaluate: [guides/comparing.md, guides/racing-line.md]
      - Watch and record: [guides/watching.md, guides/recordings.md, guides/plots.md, guides/datasets.md]
      - Change the problem: [guides/experiments.md, guides/extending.md]
      - Your car: [guides/cars.md, guides/lab.md, guides/fitting.md, guides/trailers.md]
      - Your track: [guides/tracks.md, guides/track-files.md, guides/courses.md, guides/terrain.md]
      - Obstacles and props: [guides/obstacles.md, guides/props.md]
      - Robots: [guides/robots.md, guides/export.md]
      - guides/simulation.md
  - Reference:
      - reference/api.md
      - reference/command-line.md
      - reference/arguments.md
      - reference/runs.md
      - reference/car-settings.md
      - reference/prop-settings.md
      - reference/signals.md
      - reference/generators.md
      - reference/physics.md
      - reference/baselines.md
      - reference/performance.md
      - reference/architecture.md
