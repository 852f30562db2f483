//! Translates SPDX licence names into Gentoo's names.

use spdx::expression::{ExprNode, Operator};
use spdx::{Expression, LicenseItem, ParseMode};

/// Pairs of an SPDX name and Gentoo's name. Most other licences have the same name in both.
const SPELT_OTHERWISE: [(&str, &str); 10] = [
    ("AGPL-3.0", "AGPL-3"),
    (
        "Apache-2.0 WITH LLVM-exception",
        "Apache-2.0-with-LLVM-exceptions",
    ),
    ("BSD-2-Clause", "BSD-2"),
    ("BSD-3-Clause", "BSD"),
    ("BSL-1.0", "Boost-1.0"),
    ("GPL-2.0", "GPL-2"),
    ("GPL-3.0", "GPL-3"),
    ("LGPL-3.0", "LGPL-3"),
    ("NCSA", "UoI-NCSA"),
    ("Zlib", "ZLIB"),
];

/// Translates an SPDX expression into the text of LICENSE. Returns `None` if a licence is custom or unknown.
pub fn from_spdx(text: &str) -> Option<String> {
    let mode = ParseMode {
        allow_deprecated: true,
        ..ParseMode::STRICT
    };
    let mut stack: Vec<Vec<String>> = Vec::new();
    for node in Expression::parse_mode(text, mode).ok()?.iter() {
        let members = match node {
            ExprNode::Req(it) if matches!(it.req.license, LicenseItem::Other(_)) => return None,
            ExprNode::Req(it) => vec![name(&it.req.to_string())?],
            ExprNode::Op(operator) => {
                let (right, left) = (stack.pop()?, stack.pop()?);
                match operator {
                    Operator::And => [left, right].concat(),
                    Operator::Or => vec![format!("|| ( {} {} )", group(&left), group(&right))],
                }
            }
        };
        stack.push(members);
    }
    Some(stack.pop()?.join(" "))
}

fn group(members: &[String]) -> String {
    match members {
        [only] => only.clone(),
        _ => format!("( {} )", members.join(" ")),
    }
}

fn name(spdx: &str) -> Option<String> {
    let spdx = spdx.replace("-only", "").replace("-or-later", "+");
    let (base, plus) = spdx.split_at(spdx.trim_end_matches('+').len());
    let known = SPELT_OTHERWISE.iter().find(|(theirs, _)| *theirs == base);
    let base = known.map_or(base, |(_, ours)| ours);
    // NOASSERTION is SPDX's word for an unknown licence, but the parser accepts it as the name of a licence.
    (!base.contains(' ') && base != "NOASSERTION").then(|| format!("{base}{plus}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_gets_gentoos_names_and_syntax() {
        for (spdx, expected) in [
            ("BSD-3-Clause", Some("BSD")),
            ("GPL-3.0", Some("GPL-3")),
            (
                "GPL-2.0-or-later AND LGPL-2.1-only",
                Some("GPL-2+ LGPL-2.1"),
            ),
            (
                "MIT OR Apache-2.0 AND Zlib",
                Some("|| ( MIT ( Apache-2.0 ZLIB ) )"),
            ),
            (
                "Apache-2.0 WITH LLVM-exception",
                Some("Apache-2.0-with-LLVM-exceptions"),
            ),
            ("GPL-2.0-only WITH Classpath-exception-2.0", None),
            ("MIT AND LicenseRef-NVIDIA-SOFTWARE-LICENSE", None),
            ("BSD", None),
            ("NOASSERTION", None),
        ] {
            assert_eq!(from_spdx(spdx).as_deref(), expected, "{spdx}");
        }
    }
}
