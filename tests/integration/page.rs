//! The page of a night's real size, in Chromium.

use serde_json::{Value, json};

use crate::report::NASTY;
use crate::support::{Matrix, Planted, Project};

const DESKTOP: u32 = 1280;
const PHONE: u32 = 390;

/// The page allows no script, so `body` runs in a page around it.
const FRAME: &str = r#"<script>
async function ask(view) {
    const page = view.document, all = selector => [...page.querySelectorAll(selector)];
    const box = element => element.getBoundingClientRect();
    const shown = selector => all(selector).filter(element => element.checkVisibility());
    // Whether it is what one sees at its own middle.
    const inSight = element => {
        const { x, y, width, height } = box(element);
        return element.contains(page.elementFromPoint(x + width / 2, y + height / 2));
    };
    const follow = async link => { link.click(); await new Promise(done => setTimeout(done, 50)); };
    const choose = (name, text) => all(`[name=${name}] option`).find(it => it.text == text).selected = true;
    BODY
}
const answer = frame => ask(frame.contentWindow).catch(String)
    .then(it => document.documentElement.textContent = `@${encodeURIComponent(JSON.stringify(it))}@`);
</script><iframe src="2/index.html" width="WIDTH" height="800" onload="answer(this)"></iframe>"#;

fn ask(project: &Project, width: u32, body: &str) -> Value {
    project.write(
        "ask.html",
        FRAME
            .replace("WIDTH", &width.to_string())
            .replace("BODY", body),
    );
    let script = "chromium --headless --no-sandbox --disable-gpu --disable-background-networking \
        --allow-file-access-from-files --virtual-time-budget=20000 --user-data-dir=../browser \
        --dump-dom file://$PWD/ask.html | grep -o '@.*@' | tr -d @ | { read -r text; printf %b \"${text//%/\\\\x}\"; }";
    project.bash(script).ok().json()
}

/// A green night, and then this one.
fn project_with(night: Matrix) -> Project {
    let project = Project::empty();
    Matrix::green().report(&project, 1);
    night.report(&project, 2);
    project
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn all_columns_fit_a_desktop_and_failures_come_first() {
    let questions = "
        const matrix = page.getElementById('matrix'), chips = all('#matrix .chip');
        const firstHeading = page.querySelector('h2').textContent;
        matrix.scrollIntoView();
        const marks = kind => [...new Set(all(`#matrix .${kind}`).map(chip => chip.textContent))].sort();
        const legend = page.querySelector('.legend').textContent;
        return {
            firstHeading,
            columns: all('#matrix thead th').slice(1).filter(inSight).length,
            chips: chips.filter(inSight).length,
            firstRowFails: !!all('#matrix tbody tr')[0].querySelector('.failed'),
            firstCell: all('.cell summary .chip')[0].textContent,
            marks: ['passed', 'failed', 'environment', 'excluded'].map(marks),
            unexplained: chips.filter(chip => !legend.includes(chip.textContent[0])).length,
            history: all('.cell summary .history')[0].textContent,
        }";
    let expected = json!({
        "firstHeading": "Causes", "columns": 21, "chips": 294, "firstRowFails": true, "firstCell": "✗ failed",
        "marks": [["✓"], ["✗2", "✗3"], ["!1"], ["–"]], "unexplained": 0, "history": "✓✗",
    });
    assert_eq!(
        ask(
            &project_with(Matrix::with_three_faults()),
            DESKTOP,
            questions
        ),
        expected
    );
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn on_a_phone_the_labels_stay_and_a_failure_can_be_read() {
    let questions = "
        all('details').forEach(it => it.open = true);
        const matrix = page.getElementById('matrix');
        matrix.style.maxHeight = '300px';
        matrix.scrollIntoView();
        const row = all('#matrix tbody tr').at(-1), last = [...row.querySelectorAll('.chip')].at(-1);
        last.focus();
        const corner = [last, row.querySelector('th'), all('#matrix thead th').at(-1)].map(inSight);
        const first = all('#matrix .chip')[0];
        first.focus();
        return {
            hasScrolled: matrix.scrollWidth > matrix.clientWidth, corner, focusedInSight: inSight(first),
            fits: page.documentElement.scrollWidth <= page.documentElement.clientWidth,
            readable: Math.min(...all('pre').map(text => box(text).width)) > 300,
        }";
    let expected = json!({ "hasScrolled": true, "corner": [true, true, true], "focusedInSight": true, "fits": true, "readable": true });
    assert_eq!(
        ask(&project_with(Matrix::with_three_faults()), PHONE, questions),
        expected
    );
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn each_link_shows_the_cell_that_it_stands_for() {
    let mut night = Matrix::green();
    let mut twin = night.cells()[100].clone();
    twin["cell"]["dependencies"]["dev-libs/cudnn"] = json!("9.30");
    Planted::change(&mut twin, |it| it.ends_a_test("failed"));
    night.cells().push(twin);
    let questions = "
        const reach = async link => {
            await follow(link);
            const target = page.querySelector(':target'), cell = target.closest('.cell');
            const title = cell?.querySelector('summary b') ?? target;
            const isWhole = box(title).top >= 0 && box(title).bottom <= view.innerHeight && (cell?.open ?? true);
            return isWhole && (cell?.querySelector('summary') ?? target).textContent.match(/cudnn-9\\.\\d+|sm_90: it has no build/g).at(-1);
        };
        const twins = [...all('#matrix td').find(place => place.children.length == 2).children];
        const reached = [];
        for (const link of [...twins, page.querySelector('#changes li a'), all('#matrix .excluded').at(-1)])
            reached.push(await reach(link));
        choose('package', 'dev-libs/nccl');
        reached.push(await reach(page.querySelector('#causes a')));
        return { reached, dead: all('a[href^=\"#\"]').filter(link => !page.querySelector(link.hash)).length }";
    let reached = [
        "cudnn-9.25",
        "cudnn-9.30",
        "cudnn-9.30",
        "sm_90: it has no build",
        "cudnn-9.30",
    ];
    let project = project_with(night);
    for width in [DESKTOP, PHONE] {
        assert_eq!(
            ask(&project, width, questions),
            json!({ "reached": reached, "dead": 0 })
        );
    }
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn the_menus_narrow_the_matrix_and_the_cells_and_all_can_take_the_focus() {
    let questions = "
        const counts = () => ['#matrix tbody tr', '#matrix thead th', '.cell'].map(it => shown(it).length);
        const controls = shown('a, select, input, summary, #matrix');
        const unreachable = controls.filter(it => { it.focus(); return page.activeElement != it || it.tabIndex < 0; }).length;
        const steps = [counts()];
        for (const [name, text] of [['verdict', 'failed'], ['package', 'dev-libs/nccl'], ['gpu', 'sm_90'], ['cuda', '12.6']]) {
            choose(name, text);
            steps.push(counts());
        }
        page.querySelector('[type=reset]').click();
        return { unreachable, steps: [...steps, counts()] }";
    let steps = [
        [14, 22, 291],
        [8, 22, 78],
        [2, 22, 6],
        [2, 8, 2],
        [2, 2, 2],
        [14, 22, 291],
    ];
    let answers = ask(
        &project_with(Matrix::with_three_faults()),
        DESKTOP,
        questions,
    );
    assert_eq!(answers, json!({ "unreachable": 0, "steps": steps }));
}

#[test]
#[ignore = "needs the rig: use tests/run"]
fn what_a_test_prints_stays_text_and_the_page_needs_no_other_file() {
    let mut night = Matrix::green();
    let cell = &mut night.cells()[0];
    Planted::change(cell, |it| it.ends_a_test("failed"));
    cell["suites"][0]["tests"][1]["name"] = json!(NASTY);
    cell["suites"][0]["problem"] = json!(NASTY);
    cell["provenance"]["host"] = json!(NASTY);
    let questions = "return {
        title: page.title,
        foreign: all('script, img, link, iframe').length,
        texts: [all('.name')[0], shown('.problem')[0]].map(it => it.textContent),
        log: all('dd a')[0].href.endsWith('/2/cells/one/build.log'),
    }";
    let text = NASTY.replace('\u{1b}', "␛");
    let title = "nvoverlay: Failed: a package is at fault (1 failed, 290 passed)";
    let expected = json!({ "title": title, "foreign": 0, "texts": [text, text], "log": true });
    assert_eq!(ask(&project_with(night), DESKTOP, questions), expected);
}
