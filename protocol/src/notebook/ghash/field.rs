//! GF(2^128) as GCM writes it: a block read as a big-endian number, whose top bit is the constant term.
//!
//! Addition is XOR. The loops here are plain `while` loops, which stay quick in an unoptimised build.

pub const ONE: u128 = 1 << 127;

fn times_x(element: u128) -> u128 {
    if element & 1 == 0 { element >> 1 } else { (element >> 1) ^ (0xe1 << 120) }
}

pub fn multiply(mut left: u128, mut right: u128) -> u128 {
    let mut product = 0;
    while right != 0 {
        if right & ONE != 0 {
            product ^= left;
        }
        left = times_x(left);
        right <<= 1;
    }
    product
}

/// `element` to the power 2^128 - 2.
pub fn invert(mut element: u128) -> u128 {
    let mut inverse = ONE;
    for _ in 1..128 {
        element = multiply(element, element);
        inverse = multiply(inverse, element);
    }
    inverse
}

/// Adds `factor` times each of `terms` to the element of `sums` in the same position.
pub fn add_multiple(sums: &mut [u128], factor: u128, terms: &[u128]) {
    /// From this many terms on, a table of products pays for itself.
    const WORTH_A_TABLE: usize = 32;

    if terms.len() < WORTH_A_TABLE {
        sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum ^= multiply(factor, *term));
        return;
    }
    let products = products_by_byte(factor);
    for (sum, term) in sums.iter_mut().zip(terms) {
        let (bytes, mut position) = (term.to_be_bytes(), 0);
        while position < 16 {
            *sum ^= products[position][bytes[position] as usize];
            position += 1;
        }
    }
}

/// `factor` times every value of every byte of a block.
fn products_by_byte(mut factor: u128) -> [[u128; 256]; 16] {
    let mut products = [[0; 256]; 16];
    for row in &mut products {
        for bit in [128, 64, 32, 16, 8, 4, 2, 1] {
            let mut higher_bits = 0;
            while higher_bits < 256 {
                row[higher_bits | bit] = row[higher_bits] ^ factor;
                higher_bits += 2 * bit;
            }
            factor = times_x(factor);
        }
    }
    products
}
