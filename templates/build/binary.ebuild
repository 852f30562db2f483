{# This template has the parts that toolkits and other prebuilt packages share. #}
{% import "macros.ebuild" as write %}
QA_PREBUILT="*"
{{ write.variable("NVIDIA_DOWNLOAD_MIB", download_mib) -}}
{{ write.words("NVIDIA_MIN_DRIVER", cuda.min_driver) -}}
{{ write.words("NVIDIA_MAX_DRIVER", cuda.max_driver) -}}
{{ write.variable("NVIDIA_GPUS", cuda.gpus) -}}
{{ write.array("NVIDIA_DOCS", build.docs | default([])) -}}
