//! Asks questions about pages in Chromium. One start of the browser answers any number of them.

use serde_json::Value;

use crate::support::Project;

pub const DESKTOP: u32 = 1280;
pub const PHONE: u32 = 390;

/// A page allows only its own script, so the questions run in another page that has it in a frame.
const ASKER: &str = r#"<body><script>
async function ask(view, number) {
    const page = view.document, all = selector => [...page.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const shown = selector => all(selector).filter(element => element.checkVisibility());
    const texts = selector => shown(selector).map(element => element.textContent.trim().replace(/\s+/g, ' '));
    // An element is in sight if nothing covers its middle.
    const inSight = element => {
        const { x, y, width, height } = box(element);
        return element.contains(page.elementFromPoint(x + width / 2, y + height / 2));
    };
    const pause = () => new Promise(done => setTimeout(done, 50));
    const follow = async link => { link.click(); await pause(); };
    const choose = (name, text) => {
        const option = all(`[name=${name}] option`).find(it => it.text == text);
        option.selected = true;
        option.parentElement.dispatchEvent(new Event('change', { bubbles: true }));
    };
    const showAll = () => follow(page.querySelector('[type=reset]'));
    switch (number) { BODIES }
}
onload = async () => {
    const answers = [];
    for (const frame of document.querySelectorAll('iframe'))
        answers.push(await ask(frame.contentWindow, answers.length).catch(String));
    document.documentElement.textContent = `@${encodeURIComponent(JSON.stringify(answers))}@`;
};
</script>"#;

/// One page in a window, with the JavaScript that returns what a test wants to know about the page.
pub struct Question<'a> {
    path: String,
    width: u32,
    has_scripts: bool,
    body: &'a str,
}

impl<'a> Question<'a> {
    /// `folder` has the page, and is relative to the project.
    pub fn new(folder: &str, width: u32, body: &'a str) -> Self {
        Self {
            path: format!("{folder}/index.html"),
            width,
            has_scripts: true,
            body,
        }
    }

    pub fn without_scripts(mut self) -> Self {
        self.has_scripts = false;
        self
    }
}

pub fn ask_all<const N: usize>(project: &Project, questions: [Question<'_>; N]) -> [Value; N] {
    let (mut bodies, mut frames) = (String::new(), String::new());
    for (number, question) in questions.iter().enumerate() {
        let Question {
            path, width, body, ..
        } = question;
        let sandbox = if question.has_scripts {
            ""
        } else {
            "sandbox=allow-same-origin"
        };
        bodies += &format!("case {number}: {{ {body} }}\n");
        frames +=
            &format!(r#"<iframe src="{path}" width="{width}" height="800" {sandbox}></iframe>"#);
    }
    project.write("ask.html", ASKER.replace("BODIES", &bodies) + &frames);
    let script = "chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --allow-file-access-from-files --virtual-time-budget=20000 --user-data-dir=../browser \
        --dump-dom file://$PWD/ask.html | grep -o '@.*@' | tr -d @ | { read -r text; printf %b \"${text//%/\\\\x}\"; }";
    let answers: Vec<_> = serde_json::from_value(project.bash(script).ok().json()).unwrap();
    answers.try_into().unwrap()
}
