//! Spells a package's own name and version as variables, as a person would.

use crate::gentoo::Version;
use crate::resolve::Ebuild;

/// Returns `text` with `${P}` and `${PV}` in place of the package's own name and version.
pub fn with_variables(text: &str, ebuild: &Ebuild<'_>) -> String {
    spelt_for(text, ebuild.name().name(), &ebuild.release.version)
}

fn spelt_for(text: &str, name: &str, release: &Version) -> String {
    let version = release.to_string();
    let mut result = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(&version) {
        result.push_str(before);
        let digit = |c: char| c.is_ascii_digit();
        let inside_number = result.trim_end_matches('.').ends_with(digit)
            || after.trim_start_matches('.').starts_with(digit);
        result.push_str(if inside_number { &version } else { "${PV}" });
        rest = after;
    }
    let mut result = (result + rest).replace(&format!("{name}-${{PV}}"), "${P}");
    for numbers in [3, 2] {
        let folder = format!("/{}/", release.cut(numbers));
        result = result.replace(&folder, &format!("/$(ver_cut 1-{numbers})/"));
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_becomes_a_variable_only_where_it_stands_whole() {
        for (text, spelt) in [
            ("demo-1.2.3.4.tar.gz", "${P}.tar.gz"),
            ("v1.2.3.4/lib-1.2.3.4.zip", "v${PV}/lib-${PV}.zip"),
            ("11.2.3.4 1.2.3.45 1.2.3.4.5", "11.2.3.4 1.2.3.45 1.2.3.4.5"),
            ("x/1.2.3/y/1.2/z", "x/$(ver_cut 1-3)/y/$(ver_cut 1-2)/z"),
        ] {
            assert_eq!(spelt_for(text, "demo", &"1.2.3.4".parse().unwrap()), spelt);
        }
    }
}
