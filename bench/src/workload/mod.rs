//! What to send: an endless, seeded stream of requests made from templates.

mod draw;
mod template;

use anyhow::{Context, Result};
use rand::distr::Alphanumeric;
use rand::rngs::SmallRng;
use rand::{Rng, SeedableRng};

use draw::{Digits, Draw};
pub use draw::{MAX_COUNT, Order};
pub use template::Expect;
use template::{Hole, Template};

/// Values are windows on this much random text, so they differ and do not compress.
const NOISE_BYTES: usize = 8 << 10;

/// What the placeholders range over.
#[derive(Clone, Copy)]
pub struct Data {
    pub keys: u64,
    pub elements: u64,
    pub value_bytes: usize,
    /// Of the keys. Elements are uniform, or sequential if the keys are.
    pub order: Order,
    pub seed: u64,
}

/// A request that has been rendered, and how to judge its reply.
#[derive(Clone, Copy)]
pub struct Request {
    /// The key's last digits. Its value begins with them, which shows up another key's reply.
    pub stamp: [u8; 8],
    pub template: u32,
    pub expect: Expect,
}

pub struct Workload {
    pub data: Data,
    templates: Vec<Template>,
    /// Each template's index, as often as its weight says.
    lottery: Vec<u32>,
    keys: Draw,
    elements: Draw,
    noise: Vec<u8>,
    rng: SmallRng,
    /// Apart, so that a seed gives the same keys whatever else a template draws.
    key_rng: SmallRng,
}

impl Workload {
    /// A mix of templates, each with a small whole weight.
    pub fn new(mix: &[(&str, u32)], data: Data) -> Result<Self> {
        let mix = || mix.iter().filter(|(_, weight)| *weight > 0);
        let parse = |text| Template::parse(text, &data).with_context(|| format!("in {text:?}"));
        let tickets = |(index, &(_, weight))| std::iter::repeat_n(index, weight as usize);
        let element_order = match data.order {
            Order::Sequential => Order::Sequential,
            Order::Uniform | Order::Zipf(_) => Order::Uniform,
        };
        let mut seeds = SmallRng::seed_from_u64(data.seed);
        let mut rng = SmallRng::seed_from_u64(seeds.random());
        Ok(Self {
            data,
            templates: mix().map(|&(text, _)| parse(text)).collect::<Result<_>>()?,
            lottery: (0..).zip(mix()).flat_map(tickets).collect(),
            keys: Draw::new(data.order, data.keys)?,
            elements: Draw::new(element_order, data.elements)?,
            noise: (&mut rng)
                .sample_iter(Alphanumeric)
                .take(NOISE_BYTES + data.value_bytes)
                .collect(),
            key_rng: SmallRng::seed_from_u64(seeds.random()),
            rng,
        })
    }

    pub fn single(template: &str, data: Data) -> Result<Self> {
        Self::new(&[(template, 1)], data)
    }

    pub fn template_names(&self) -> impl Iterator<Item = &str> {
        self.templates.iter().map(|template| template.name.as_str())
    }

    /// Appends the commands of one template to `output`, and tells `rendered` of each.
    #[inline(always)]
    pub fn render(&mut self, output: &mut Vec<u8>, mut rendered: impl FnMut(Request)) {
        let template = self.lottery[self.rng.random_range(0..self.lottery.len())];
        let (mut key, mut element) = (Digits::of(0), Digits::of(0));
        for command in &self.templates[template as usize].commands {
            let start = output.len();
            output.extend_from_slice(&command.bytes);
            for (hole, range) in &command.holes {
                let target = &mut output[start..][range.clone()];
                match hole {
                    Hole::Key => {
                        key = Digits::of(self.keys.next(&mut self.key_rng));
                        key.write(target);
                    }
                    Hole::Element => {
                        element = Digits::of(self.elements.next(&mut self.rng));
                        element.write(target);
                    }
                    Hole::SameKey => key.write(target),
                    Hole::SameElement => element.write(target),
                    Hole::Random => Digits::of(self.rng.random()).write(target),
                    Hole::Value => {
                        let offset = self.rng.random_range(0..NOISE_BYTES);
                        target.copy_from_slice(&self.noise[offset..][..target.len()]);
                        if let Some(head) = target.first_chunk_mut() {
                            *head = key.last;
                        }
                    }
                }
            }
            rendered(Request { stamp: key.last, template, expect: command.expect });
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::resp::encode;

    const DATA: Data =
        Data { keys: 2, elements: 30, value_bytes: 8, order: Order::Sequential, seed: 1 };

    #[test]
    fn placeholders_are_filled_and_other_braces_stay() {
        let template = "HSET {tag}{key:2} f{element:2} {value} => integer ; ECHO '{{same-key} {same-element:3}}'";
        let mut workload = Workload::single(template, DATA).unwrap();
        let (mut output, mut expected, mut kinds) = (Vec::new(), Vec::new(), Vec::new());
        for (key, element) in [(0, 0), (1, 1), (0, 2)] {
            workload.render(&mut output, |request| kinds.push(request.expect));
            let (name, field) = (format!("{{tag}}{key:02}"), format!("f{element:02}"));
            encode(&["HSET", &name, &field, &format!("{key:08}")], &mut expected);
            encode(&["ECHO", &format!("{{{key:012} {element:03}}}")], &mut expected);
        }
        assert_eq!(String::from_utf8(output), String::from_utf8(expected));
        assert_eq!(kinds, [Expect::Integer, Expect::Any].repeat(3));
    }

    #[test]
    fn bad_templates_name_their_fault() {
        for (template, fault) in [
            ("", "empty"),
            ("GET 'a", "quote"),
            ("GET a => text", "kind of reply"),
            ("GET {key:13}", "1 to 12"),
            ("GET {element:1}", "too few digits"),
        ] {
            let error = Workload::single(template, DATA).err().unwrap();
            assert!(format!("{error:#}").contains(fault), "{error:#}");
        }
    }
}
