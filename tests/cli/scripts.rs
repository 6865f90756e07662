//! Words in scripts without spaces, with particles, and with accents.

use crate::{desks, sandbox::Sandbox};

#[test]
fn search_finds_a_word_in_any_script_without_an_encoder() {
    let subjects = [
        ("프로젝트 예산을 검토해 주세요", "예산"),
        ("พรุ่งนี้มีการประชุมงบประมาณโครงการ", "งบประมาณ"),
        ("วันเสาร์ไปดูฟุตบอลกัน", "ฟุตบอล"),
        ("Le gâteau est livré", "gateau"),
        ("İSTANBUL toplantısı yarın", "istanbul"),
        ("明天开会讨论预算", "预算"),
        ("Die Straße ist gesperrt", "STRASSE"),
    ];
    let row = |step: usize| format!("p{0},q{0},{step},{1}\n", step % subjects.len(), subjects[step % subjects.len()].0);
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", desks::HEADER.to_owned() + &String::from_iter((0..70).map(row)));
    for (sender, (_, word)) in subjects.iter().enumerate() {
        let hits = sandbox.json(&format!("search mail.csv {word} --among sources"));
        let ids = Vec::from_iter(hits.as_array().unwrap().iter().map(|hit| hit["id"].as_str().unwrap()));
        assert_eq!(ids, [format!("p{sender}")], "{word}");
    }
}

#[test]
fn a_draft_without_spaces_goes_to_its_desk() {
    let topics = ["งบประมาณ", "ฟุตบอล", "อาหาร", "โรงแรม", "คอมพิวเตอร์", "สัญญา"];
    let fillers = ["พรุ่งนี้", "ประชุม", "เรื่อง", "วันนี้", "ขอบคุณ", "กรุณา", "ตรวจสอบ", "ด่วน"];
    let mut random = cross::graph::Random::new(0);
    let row = |step: usize| {
        let (clerk, desk) = (random.below(8), random.below(topics.len()));
        let [a, b, c, d] = [(); 4].map(|()| *random.pick(&fillers));
        format!("clerk{clerk},head{desk},{step},{a}{b}{}{c}{d}\n", topics[desk])
    };
    let sandbox = Sandbox::new();
    sandbox.write("mail.csv", desks::HEADER.to_owned() + &String::from_iter((0..600).map(row)));
    let results = sandbox.json("train --dataset mail.csv --model counts --query-text");
    assert!(results["test"]["mrr"].as_f64().unwrap() > 0.95, "{results}");
}
