title: recbook
author: The recbook contributors
copyright: "2027"
only_build_toc_files: true
bibtex_bibfiles: [references.bib]

repository:
  url: "" # with an address on GitHub, each chapter gets buttons for Binder and Colab
  branch: main
launch_buttons:
  notebook_interface: jupyterlab

latex:
  latex_documents: { targetname: recbook.tex }

execute:
  execute_notebooks: "off" # lib.runs.book has already run them, through papermill
  stderr_output: remove # progress bars

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

sphinx:
  recursive_update: true # or our options for the theme would replace the repository's
  config:
    extensions: # Jupyter Book's own, less sphinx_thebe, whose script raises an error on every page
      [sphinx_togglebutton, sphinx_copybutton, myst_nb, jupyter_book, sphinx_external_toc, sphinx_book_theme,
       sphinx_comments, sphinxcontrib.bibtex, lib.runs.book, sphinx-mathjax-offline, sphinx.ext.githubpages]
    html_context: { default_mode: auto }
    myst_heading_anchors: 3
    myst_heading_slug_func: lib.runs.site.heading_anchor
    nb_render_markdown_format: myst # so that computed prose may hold mathematics and links
    nb_code_prompt_show: Show the code
    nb_code_prompt_hide: Hide the code
    suppress_warnings: [mystnb.unknown_mime_type] # the run record, which is for programs
    bibtex_reference_style: author_year
    bibtex_default_style: author_year # from lib.runs.site
    jblatex_load_imgconverter: false # every image is a PNG or a JPEG
    jblatex_show_tocs: false
    latex_elements:
      papersize: a4paper
      extraclassoptions: oneside
      figure_align: H
      fncychap: ""
      tableofcontents: \sphinxtableofcontents\markboth{}{}
      sphinxsetup: hmargin=2cm, vmargin=2.2cm
      preamble: |
        \newenvironment{sphinxVerbatimInput}{}{} \newenvironment{sphinxVerbatimOutput}{}{}
        \AtBeginEnvironment{tabulary}{\footnotesize} \AtBeginEnvironment{longtable}{\footnotesize}
        % The references stay in the chapter that has their heading.
        \renewenvironment{sphinxthebibliography}[1]
          {\def\chapter##1##2{}\begin{thebibliography}{#1}}{\end{thebibliography}}
    html_theme_options:
      navbar_persistent: [] # or there are two search boxes
