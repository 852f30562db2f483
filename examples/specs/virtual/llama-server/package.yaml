# This example has never been built.
# yaml-language-server: $schema=../../../../specs/package.schema.json
description: Virtual for a server of large language models
use:
  cuda: Run on NVIDIA GPUs
rdepend: |
  || (
    sci-misc/llama-cpp[cuda?]
    sci-ml/ollama-bin[cuda?]
  )
