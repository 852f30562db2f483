//! The page of a run that has as many cells as a real night, in Chromium.

mod browser;
mod nights;

use serde_json::{Value, json};

use self::browser::{DESKTOP, PHONE, Question, ask_all};
use crate::report::NASTY;
use crate::support::{Matrix, Planted, Project};

/// Asks one question about the second run's page.
fn ask(project: &Project, width: u32, body: &str) -> Value {
    let [answer] = ask_all(project, [Question::new("2", width, body)]);
    answer
}

/// Returns a project with the reports of two runs. The first run is green, and the second is `night`.
fn project_with(night: Matrix) -> Project {
    let project = Project::empty();
    Matrix::green().report(&project, 1);
    night.report(&project, 2);
    project
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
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
#[ignore = "needs the test environment: use tests/run"]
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
#[ignore = "needs the test environment: use tests/run"]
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
        choose('verdict', 'passed');
        reached.push(shown('.cell:has(:target)').length);
        return { reached, dead: all('a[href^=\"#\"]').filter(link => !page.querySelector(link.hash)).length }";
    let reached = json!([
        "cudnn-9.25",
        "cudnn-9.30",
        "cudnn-9.30",
        "sm_90: it has no build",
        "cudnn-9.30",
        0
    ]);
    let questions = [DESKTOP, PHONE].map(|width| Question::new("2", width, questions));
    for answer in ask_all(&project_with(night), questions) {
        assert_eq!(answer, json!({ "reached": reached, "dead": 0 }));
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn the_menus_show_only_what_matches_and_the_page_reads_well_without_them() {
    let menus = "
        const counts = () => ['#matrix tbody tr', '#matrix thead th', '#matrix a', '.cell'].map(it => shown(it).length);
        const controls = shown('a, select, input, summary, #matrix');
        const unreachable = controls.filter(it => { it.focus(); return page.activeElement != it || it.tabIndex < 0; }).length;
        const steps = [counts()], said = [];
        for (const [name, text] of [['verdict', 'failed'], ['gpu', 'sm_80'], ['cuda', '13.0'], ['verdict', 'excluded'], ['cuda', '11.8']]) {
            choose(name, text);
            steps.push(counts());
            said.push(texts('.count')[0]);
        }
        await showAll();
        const next = controls[controls.indexOf(page.querySelector('[type=reset]')) + 1];
        await follow(next);
        const legend = texts('.legend li').map(it => it.slice(2));
        const tally = texts('h1')[0].match(/\\((.*)\\)/)[1].split(', ');
        return {
            unreachable, steps: [...steps, counts()], said, afterTheMenus: page.querySelector(':target').textContent,
            notInTheLegend: tally.filter(it => !legend.includes(it.replace(/\\d+ /, ''))),
        }";
    let plain =
        "return ['.filters', '#causes section', '#matrix a', '.cell'].map(it => shown(it).length)";
    let [menus, plain] = ask_all(
        &project_with(Matrix::with_three_faults()),
        [
            Question::new("2", DESKTOP, menus),
            Question::new("2", DESKTOP, plain).without_scripts(),
        ],
    );
    // On sm_80 the machine is broken, so only the two versions of nccl fail there, when they compile for CUDA 12.6.
    let steps = [
        [14, 22, 294, 291],
        [8, 14, 78, 78],
        [2, 2, 2, 2],
        [0, 0, 0, 0],
        [0, 0, 0, 0],
        [1, 2, 1, 0],
        [14, 22, 294, 291],
    ];
    let [many, two, one] = [78, 2, 1].map(|it| format!("The filters match {it} of 294 cells."));
    let none = "No cell matches these filters.";
    let expected = json!({
        "unreachable": 0, "steps": steps, "said": [many, two, none, none, one],
        "afterTheMenus": "Cells", "notInTheLegend": [],
    });
    assert_eq!(menus, expected);
    assert_eq!(plain, json!([0, 3, 294, 291]));
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn twenty_seven_columns_are_in_sight_and_in_order_and_a_history_names_an_earlier_version() {
    let wide = |version: &str| {
        let mut run = Matrix::green();
        let model = run.cells()[0].clone();
        run.cells().clear();
        run.0["excluded"] = json!([]);
        for gpu in ["sm_120", "sm_80", "sm_90"] {
            for minor in 2..=10 {
                let mut result = model.clone();
                result["cell"]["package"] = json!("app-containers/nvidia-container-toolkit");
                result["cell"]["version"] = json!(version);
                result["cell"]["gpu"] = json!(gpu);
                result["cell"]["cuda"] = json!(format!("13.{minor}"));
                run.cells().push(result);
            }
        }
        run
    };
    let project = Project::empty();
    for (night, version) in [(1, "1.0"), (2, "1.1"), (3, "1.1")] {
        wide(version).report(&project, night);
    }
    let questions = "
        const matrix = page.getElementById('matrix'), choices = name => all(`[name=${name}] option`).map(it => it.text);
        matrix.scrollIntoView();
        return {
            inSight: all('#matrix a').filter(it => box(it).right <= box(matrix).right && inSight(it)).length,
            gpus: choices('gpu'), lastCuda: choices('cuda').slice(-2),
            history: [...all('.history')[0].children].map(it => it.title),
        }";
    let history = [
        "2026-01-01 02:00 UTC: passed (version 1.0)",
        "2026-01-02 02:00 UTC: passed",
        "2026-01-03 02:00 UTC: passed",
    ];
    let expected = json!({
        "inSight": 27, "gpus": ["all", "sm_80", "sm_90", "sm_120"], "lastCuda": ["13.9", "13.10"], "history": history,
    });
    for answer in ask_all(
        &project,
        [DESKTOP, 1024].map(|width| Question::new("3", width, questions)),
    ) {
        assert_eq!(answer, expected);
    }
}

#[test]
#[ignore = "needs the test environment: use tests/run"]
fn what_a_test_prints_stays_text_and_the_page_needs_no_other_file() {
    let mut night = Matrix::green();
    let cell = &mut night.cells()[0];
    Planted::change(cell, |it| it.ends_a_test("failed"));
    cell["suites"][0]["tests"][1]["name"] = json!(NASTY);
    cell["suites"][0]["problem"] = json!(NASTY);
    cell["provenance"]["host"] = json!(NASTY);
    let questions = "return {
        title: page.title,
        foreign: all('main script, [src], link').length,
        runsOtherScripts: (page.body.append(Object.assign(page.createElement('script'), { text: 'ran = true' })), 'ran' in view),
        texts: [all('.name')[0], shown('.problem')[0]].map(it => it.textContent),
        log: all('dd a')[0].href.endsWith('/2/cells/one/build.log'),
    }";
    let text = NASTY.replace('\u{1b}', "␛");
    let title = "nvoverlay: Failed: a package is at fault (1 failed, 290 passed)";
    let expected = json!({ "title": title, "foreign": 0, "runsOtherScripts": false, "texts": [text, text], "log": true });
    assert_eq!(ask(&project_with(night), DESKTOP, questions), expected);
}
