//! The roots of a polynomial over GF(2^128). Coefficients run from the constant term up.

use super::field::{ONE, add_multiple, invert, multiply};

type Polynomial = Vec<u128>;

/// Each root once. A constant has none, and that includes zero.
pub fn find(polynomial: Polynomial) -> Vec<u128> {
    let polynomial = monic(polynomial);
    if polynomial.len() < 2 {
        return Vec::new();
    }
    // x^(2^128) + x has every element as a root, once, so the common divisor holds just the linear factors.
    let modulus = Modulus::new(&polynomial);
    let x = remainder(vec![0, ONE], &polynomial);
    let mut every_root = (0..128).fold(x.clone(), |power, _| modulus.square(&power));
    add(&mut every_root, &x);
    separate(common_divisor(polynomial, every_root), 0)
}

/// The roots of a product of distinct linear factors.
///
/// The trace of `b` times a root is 0 or 1, and two roots differ in it for some single bit `b`.
fn separate(product: Polynomial, bit: u32) -> Vec<u128> {
    match product[..] {
        [] | [_] => Vec::new(),
        [root, _] => vec![root],
        _ => {
            let modulus = Modulus::new(&product);
            let (mut trace, mut power) = (Vec::new(), vec![0, 1 << bit]);
            for _ in 0..128 {
                add(&mut trace, &power);
                power = modulus.square(&power);
            }
            let mut roots = separate(common_divisor(product.clone(), trace.clone()), bit + 1);
            add(&mut trace, &[ONE]);
            roots.extend(separate(common_divisor(product, trace), bit + 1));
            roots
        }
    }
}

/// Squares polynomials modulo a monic one.
struct Modulus {
    degree: usize,
    /// The remainders of the even powers of x, from the first that needs reducing.
    even_powers: Vec<Polynomial>,
}

impl Modulus {
    fn new(modulus: &[u128]) -> Self {
        let degree = modulus.len() - 1;
        let mut power = [vec![0; 2 * degree.div_ceil(2)], vec![ONE]].concat();
        let mut even_powers = Vec::new();
        for _ in 0..degree / 2 {
            let reduced = remainder(power, modulus);
            power = [&[0, 0], &reduced[..]].concat();
            even_powers.push(reduced);
        }
        Self { degree, even_powers }
    }

    /// In characteristic 2, the square of a sum is the sum of the squares.
    fn square(&self, reduced: &[u128]) -> Polynomial {
        let mut square = vec![0; self.degree];
        for (exponent, coefficient) in reduced.iter().enumerate() {
            let coefficient = multiply(*coefficient, *coefficient);
            match exponent.checked_sub(self.degree.div_ceil(2)) {
                None => square[2 * exponent] ^= coefficient,
                Some(index) => add_multiple(&mut square, coefficient, &self.even_powers[index]),
            }
        }
        square
    }
}

pub fn add(sum: &mut Polynomial, other: &[u128]) {
    sum.resize(sum.len().max(other.len()), 0);
    sum.iter_mut().zip(other).for_each(|(sum, term)| *sum ^= term);
}

/// The multiple of `polynomial` whose last coefficient is one. Zero is the empty list.
fn monic(mut polynomial: Polynomial) -> Polynomial {
    while polynomial.pop_if(|leading| *leading == 0).is_some() {}
    let mut scaled = vec![0; polynomial.len()];
    if let Some(leading) = polynomial.last() {
        add_multiple(&mut scaled, invert(*leading), &polynomial);
    }
    scaled
}

fn remainder(mut dividend: Polynomial, monic_divisor: &[u128]) -> Polynomial {
    while let Some(shift) = dividend.len().checked_sub(monic_divisor.len()) {
        let leading = dividend[dividend.len() - 1];
        add_multiple(&mut dividend[shift..], leading, monic_divisor);
        dividend.pop();
    }
    dividend
}

/// The greatest common divisor, monic if `first` is.
fn common_divisor(mut first: Polynomial, mut second: Polynomial) -> Polynomial {
    loop {
        second = monic(second);
        if second.is_empty() {
            return first;
        }
        let rest = remainder(first, &second);
        (first, second) = (second, rest);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_roots(roots: &[u128]) -> Polynomial {
        roots.iter().fold(vec![0xabcd], |product, root| {
            let mut next = [&[0], &product[..]].concat();
            add_multiple(&mut next, *root, &product);
            next
        })
    }

    #[test]
    fn finds_each_root_once() {
        for roots in [&[][..], &[7], &[0, ONE], &[9, 9], &[1, 2, 3, 3, 1 << 90, u128::MAX]] {
            let (mut found, mut expected) = (find(with_roots(roots)), roots.to_vec());
            found.sort_unstable();
            expected.dedup();
            assert_eq!(found, expected);
        }
    }
}
