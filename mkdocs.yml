# The manual as a site. docs/internals/manual.md says how to build and check it.
site_name: phasec
site_description: A compiler for neural fields
site_dir: build/site
use_directory_urls: false
strict: true
hooks: [tools/docs/hooks.py]
watch: [README.md]
not_in_nav: /source/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  icon:
    logo: material/sine-wave
  features: [content.code.copy, navigation.footer, navigation.tabs]
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
    - media: "(prefers-color-scheme: dark)"
      scheme: slate

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      # The same anchors as on GitHub.
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}

nav:
  - Home:
      - index.md
      - install.md
      - editors.md
  - Tutorial:
      - Start here: tutorial/README.md
      - tutorial/1-image.md
      - tutorial/2-encoding.md
      - tutorial/3-rays.md
      - tutorial/4-nerf.md
      - tutorial/5-derivatives.md
      - tutorial/6-splats.md
      - tutorial/7-python.md
      - tutorial/8-shipping.md
  - Guides:
      - guides/photographs.md
      - guides/speed.md
      - guides/nan.md
      - guides/from-pytorch.md
      - viewer.md
      - splatting.md
      - embedding.md
      - shaders.md
      - vulkan.md
  - Reference:
      - Language: language.md
      - Library: library.md
      - Command line: command-line.md
      - data.md
      - numerics.md
      - python.md
      - pytorch.md
      - several-gpus.md
      - jax.md
      - tiny-cuda-nn: tcnn.md
      - glossary.md
      - changelog.md
  - Results:
      - performance.md
      - gallery.md
      - phase-fields.md
  - Internals:
      - architecture.md
      - autodiff.md
      - scheduling.md
      - Cost model: cost-model.md
      - Runtime: runtime.md
      - internals/op.md
      - internals/pass.md
      - internals/target.md
      - testing.md
      - internals/manual.md
      - Dialects:
          - dialects.md
