{# This template is the frame of every ebuild. A template in build/ extends the frame, and fills its blocks. #}
{% import "macros.ebuild" as write %}
{% include "header.ebuild" %}
# Written by nvoverlay from specs/{{ package }}. Make changes there.

EAPI=8

{% if preamble %}
{{ preamble | trim }}
{% endif %}
{% if gpu_sandbox_only %}
GPU_TEST_SANDBOX_ONLY=1
{% endif %}
{% if eclasses %}
inherit {{ eclasses | join(" ") }}

{% endif %}
{% if base_uri %}
BASE_URI="{{ base_uri }}"

{% endif %}
DESCRIPTION={{ description | quote }}
{{ write.variable("HOMEPAGE", homepage) -}}
{% if git %}
EGIT_REPO_URI="{{ git.url }}"
{% if git.commit %}
EGIT_COMMIT="{{ git.commit }}" # {{ git.tag }}
EGIT_MIN_CLONE_TYPE=single+tags # the tag may be on any branch
{% endif %}
{% if git.submodules is not none %}
{{ write.array("EGIT_SUBMODULES", git.submodules | map("quote") | list) or "EGIT_SUBMODULES=()\n" -}}
{% endif %}
{% endif %}
{{ write.variable("SRC_URI", src_uri) -}}
{% if source_dir %}
S="${WORKDIR}{{ "" if source_dir == "." else "/" ~ source_dir }}"
{% endif %}

{% if license %}
LICENSE="{{ license }}"
{% endif %}
SLOT="{{ slot }}"
{{ write.words("KEYWORDS", keywords) -}}
{{ write.words("IUSE", iuse) -}}
{{ write.variable("REQUIRED_USE", required_use) -}}
{{ write.words("PROPERTIES", properties) -}}
{{ write.words("RESTRICT", restrict) }}
{% filter paragraph %}
{{ write.variable("RDEPEND", rdepend) -}}
{{ write.variable("DEPEND", (["${RDEPEND}"] if rdepend and has_sources else []) + depend) -}}
{{ write.variable("BDEPEND", bdepend) -}}
{{ write.variable("PDEPEND", pdepend) -}}
{% endfilter %}
{% filter paragraph %}
{% for group in optional_libraries %}
# Optional: {{ group.reason }}
{% if group.names | length > 4 %}
REQUIRES_EXCLUDE+="
{% for row in group.names | batch(4) %}
	{{ row | join(" ") }}
{% endfor %}
"
{% else %}
REQUIRES_EXCLUDE+=" {{ group.names | join(" ") }}"
{% endif %}
{% endfor %}
{% endfilter %}
{% filter paragraph %}
{{ write.array("PATCHES", patches) -}}
{% endfilter %}
{% filter paragraph %}
{% block variables %}{% endblock %}
{% endfilter %}
{% filter paragraph %}
{{ write.variable("NVIDIA_LIBRARIES", products.libraries) -}}
{{ write.variable("NVIDIA_HEADERS", products.headers) -}}
{{ write.variable("NVIDIA_PROGRAMS", products.programs) -}}
{% endfilter %}
{% filter paragraph %}
{{ globals or "" }}
{% endfilter %}
{% set pkg_nofetch %}
{% for file in distfiles if file.fetch_restricted %}
{{ write.when(file.flag and "use " ~ file.flag, '\teinfo "Download ' ~ file.name ~ ' into DISTDIR, from"\n\teinfo "' ~ file.url ~ '"\n') -}}
{% endfor %}
{% endset %}
{% set src_unpack %}
{% block src_unpack %}
{% if git and distfiles %}
	git-r3_src_unpack
	{{ "more-archives_src_unpack" if "more-archives" in eclasses else "default" }}
{% endif %}
{% endblock %}
{% endset %}
{% set src_prepare %}{% block src_prepare %}{% endblock %}{% endset %}
{% set src_configure %}{% block src_configure %}{% endblock %}{% endset %}
{% set src_compile %}{% block src_compile %}{% endblock %}{% endset %}
{% set before_tests %}{% block before_tests %}{% endblock %}{% endset %}
{% set compile_tests %}{% if test %}{% include "compiles.ebuild" %}{% endif %}{% endset %}
{% set src_test %}{% if test %}{% include "tests.ebuild" %}{% endif %}{% endset %}
{% set python_test %}{% if test and test.for_each_python %}{% include "suites.ebuild" %}{% endif %}{% endset %}
{% set src_install %}{% block src_install %}{% endblock %}{% endset %}
{% set bodies = {
	"pkg_nofetch": pkg_nofetch, "src_unpack": src_unpack,
	"src_prepare": src_prepare, "src_configure": src_configure, "src_compile": src_compile,
	"src_test": src_test, "python_test": python_test, "src_install": src_install,
} %}
{% set endings = {test.compile_phase: compile_tests} if test else {} %}
{% for it in functions if it.hook or it.is_reclaimed or bodies[it.name] | default("") or endings[it.name] | default("") %}
{% set call = it.owner ~ "_" ~ it.name if it.owner else "default" if it.has_default else "" %}
{% set inherited %}
{% for eclass in it.may_own %}
	{{ "if" if loop.first else "elif" }} declare -F {{ eclass }}_{{ it.name }} >/dev/null; then
		{{ eclass }}_{{ it.name }}
{% if loop.last %}
{{ "\telse\n\t\t" ~ call ~ "\n" if call else "" }}	fi
{% endif %}
{% endfor %}
{% endset %}
{% set hook = dict(it.hook, after=(it.hook.after or "") ~ "\nnvidia-products_check") if it.checks_products else it.hook %}
{{ write.function(it.name, hook, bodies[it.name] | default("") or inherited, call, endings[it.name] | default("")) -}}
{% endfor %}
