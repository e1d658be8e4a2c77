//! Python's `random.Random`. Trees use seeded numbers for cron minutes and the like, so a seed must
//! give here what it gave there.

use api::{Result, bail};
use digest::HashType;
use rand_mt::Mt;
use value::Value;

pub enum Generator {
    System,
    Seeded(Box<Mt>),
}

impl Generator {
    /// With no seed, the numbers are the operating system's, and fit for secrets.
    pub fn new(seed: &Value) -> Result<Self> {
        let big_endian = match (seed, seed.as_bytes()) {
            (Value::Null, _) => return Ok(Self::System),
            (Value::Int(number), _) => number.unsigned_abs().to_be_bytes().to_vec(),
            (_, Some(bytes)) => {
                let mut hasher = HashType::Sha512.hasher();
                hasher.update(bytes);
                [bytes, &hasher.finish()].concat()
            }
            _ => bail!("The seed must be text or a whole number"),
        };
        let word = |bytes: &[u8]| bytes.iter().fold(0, |word, byte| word << 8 | u32::from(*byte));
        let mut key: Vec<u32> = big_endian.rchunks(4).map(word).collect();
        key.truncate(key.iter().rposition(|word| *word != 0).unwrap_or(0) + 1);
        Ok(Self::Seeded(Mt::new_with_key(key).into()))
    }

    fn word(&mut self) -> Result<u32> {
        match self {
            Self::System => getrandom::u32().or_else(|error| bail!("No random numbers: {error}")),
            Self::Seeded(twister) => Ok(twister.next_u32()),
        }
    }

    /// A number from 0 up to, but not including, `limit`.
    pub fn below(&mut self, limit: u128) -> Result<u128> {
        if limit == 0 {
            bail!("There is nothing in the range to choose from");
        }
        let bits = limit.ilog2() + 1;
        loop {
            let mut number = 0;
            for filled in (0..bits).step_by(32) {
                number |= u128::from(self.word()? >> (filled + 32).saturating_sub(bits)) << filled;
            }
            if number < limit {
                return Ok(number);
            }
        }
    }

    pub fn index(&mut self, length: usize) -> Result<usize> {
        Ok(self.below(length as u128)? as usize)
    }

    /// `size` distinct indexes below `length`.
    pub fn sample(&mut self, length: usize, size: usize) -> Result<Vec<usize>> {
        if size > length {
            bail!("Sample larger than population or is negative");
        }
        // Python's two methods draw differently, and it chooses by which takes less memory.
        let set_size = 21 + if size > 5 { 4usize.pow((size * 3 - 1).ilog(4) + 1) } else { 0 };
        if length <= set_size {
            let mut pool: Vec<_> = (0..length).collect();
            return (0..size)
                .map(|_| self.index(pool.len()).map(|at| pool.swap_remove(at)))
                .collect();
        }
        let (mut chosen, mut taken) = (Vec::new(), vec![false; length]);
        while chosen.len() < size {
            let at = self.index(length)?;
            chosen.extend((!std::mem::replace(&mut taken[at], true)).then_some(at));
        }
        Ok(chosen)
    }
}
