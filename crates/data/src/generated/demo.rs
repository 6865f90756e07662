//! `demo`: 60 members post to 40 hobby groups, and change hobby every few posts.
//!
//! A member's last two posts in one hobby already ask about the next, which is drawn at random. So the text tells
//! where the links will go, and the links alone cannot.

use cross_graph::{Clock, GraphBuilder, Random, Time};

use crate::Dataset;

const SEED: u64 = 2025;
const DAYS: i64 = 300;
const POSTS_A_DAY: usize = 10;
const TELLING_POSTS: usize = 2;

const MEMBERS: &str = "Ada Ben Cara Dev Elena Femi Gus Hana Ivan Jade Kofi Lena Mateo Nia Omar Pia Quinn Rosa Sam Tara \
    Uma Viktor Wen Ximena Yusuf Zoe Amir Bea Carlos Dana Emil Freya Goran Hugo Ines Jonas Keiko Liam Mira Noah \
    Olga Pavel Rania Sofia Theo Ulla Vera Will Yara Zane Anika Bruno Chloe Diego Esme Farid Greta Hiro Isla Jamal";

const HOBBIES: [(&str, [&str; 4]); 10] = [
    ("baking", ["sourdough bread", "flaky pastry", "sponge cakes", "oven temperatures"]),
    ("running", ["marathon training", "trail shoes", "interval sprints", "race pacing"]),
    ("gardening", ["tomato seedlings", "compost heaps", "pruning roses", "raised beds"]),
    ("chess", ["opening gambits", "rook endgames", "checkmate puzzles", "blitz tournaments"]),
    ("guitar", ["barre chords", "fingerpicking", "blues scales", "tube amplifiers"]),
    ("photography", ["portrait lenses", "shutter speeds", "film cameras", "studio lighting"]),
    ("astronomy", ["small telescopes", "meteor showers", "Saturn's rings", "star charts"]),
    ("knitting", ["wool sweaters", "cable stitches", "sock patterns", "circular needles"]),
    ("sailing", ["trimming sails", "tide tables", "dinghy races", "mooring knots"]),
    ("programming", ["Python scripts", "debugging code", "database queries", "unit tests"]),
];

/// Each hobby's groups: how the name ends, and whom the group is for.
const GROUPS: [(&str, &str); 4] = [
    ("club", "A friendly club for everyone who enjoys"),
    ("beginners", "A place for first questions about"),
    ("workshop", "Weekly hands-on sessions in"),
    ("experts", "In-depth discussion of"),
];

const POSTS: [&str; 6] = [
    "Does anyone have tips on {thing}?",
    "I spent the weekend on {thing} and loved it.",
    "Here are my notes on {thing}.",
    "Thanks for the advice on {thing}. It worked!",
    "I am finally getting the hang of {thing}.",
    "Who wants to meet up and talk about {thing}?",
];

const TELLING: [&str; 4] = [
    "Off topic, but I want to take up {hobby}. Where can I learn about {thing}?",
    "A friend got me curious about {hobby}, especially {thing}.",
    "I may be here less often: I have started reading about {hobby} and {thing}.",
    "Lately all I think about is {hobby}. Next on my list: {thing}.",
];

struct Member {
    name: &'static str,
    hobby: usize,
    next_hobby: usize,
    posts_left: usize,
    usual_group: usize,
}

impl Member {
    fn take_up(name: &'static str, hobby: usize, random: &mut Random) -> Member {
        let next_hobby = (hobby + 1 + random.below(HOBBIES.len() - 1)) % HOBBIES.len();
        Member { name, hobby, next_hobby, posts_left: 4 + random.below(4), usual_group: random.below(GROUPS.len()) }
    }

    /// The group posted to, and the text.
    fn post(&mut self, random: &mut Random) -> (String, String) {
        if self.posts_left == 0 {
            *self = Member::take_up(self.name, self.next_hobby, random);
        }
        self.posts_left -= 1;
        let group = if random.unit() < 0.7 { self.usual_group } else { random.below(GROUPS.len()) };
        let (templates, topic) =
            if self.posts_left < TELLING_POSTS { (&TELLING[..], self.next_hobby) } else { (&POSTS[..], self.hobby) };
        let (hobby, things) = HOBBIES[topic];
        let text = random.pick(templates).replace("{hobby}", hobby).replace("{thing}", random.pick::<&str>(&things));
        (format!("{}-{}", HOBBIES[self.hobby].0, GROUPS[group].0), text)
    }
}

pub(super) fn generate() -> Dataset {
    let mut random = Random::new(SEED);
    let mut builder = GraphBuilder { clock: Clock::Days, ..GraphBuilder::default() };
    let mut members = Vec::new();
    for name in MEMBERS.split_whitespace() {
        builder.node(name, &format!("{name}, a member of the hobby forum."));
        members.push(Member::take_up(name, random.below(HOBBIES.len()), &mut random));
    }
    for (hobby, _) in HOBBIES {
        for (group, purpose) in GROUPS {
            builder.node(&format!("{hobby}-{group}"), &format!("{purpose} {hobby}."));
        }
    }
    for day in 0..DAYS {
        // Nobody posts twice in a day, so each post is visible by the next.
        random.shuffle(&mut members);
        for member in &mut members[..POSTS_A_DAY] {
            let (group, text) = member.post(&mut random);
            builder.event(member.name, &group, Time::from(day), &text);
        }
    }
    Dataset::new(builder.build())
}
