//! Trying many guesses at the secret half of a key.

use std::sync::LazyLock;

use curve25519_dalek::constants::ED25519_BASEPOINT_POINT;
use curve25519_dalek::scalar::clamp_integer;
use curve25519_dalek::{EdwardsPoint, MontgomeryPoint};

use super::sealed::{KEY_BYTES, KeyPair, PublicKey, SecretKey};

/// For each byte of a secret and each of its values, what it adds to the public key. The time of a look-up betrays the
/// value, which does no harm to a guess, and a guess costs a fraction of [`KeyPair::from_secret`].
static SHARES: LazyLock<Vec<[EdwardsPoint; 256]>> = LazyLock::new(|| {
    let mut unit = ED25519_BASEPOINT_POINT;
    let next_byte = || {
        let mut sum = EdwardsPoint::default();
        let shares = std::array::from_fn(|_| {
            let share = sum;
            sum += unit;
            share
        });
        unit = sum;
        shares
    };
    std::iter::repeat_with(next_byte).take(KEY_BYTES).collect()
});

/// The first of `guesses` that is the secret of one of `keys`.
pub fn find_secret(guesses: impl IntoIterator<Item = SecretKey>, keys: &[PublicKey]) -> Option<SecretKey> {
    // A key stands for a point and for its negative.
    let points = keys.iter().filter_map(|key| MontgomeryPoint(*key).to_edwards(0));
    let points: Vec<_> = points.flat_map(|point| [point, -point]).collect();
    guesses.into_iter().find(|guess| {
        let shares =
            SHARES.iter().zip(clamp_integer(*guess)).map(|(shares, byte)| &shares[usize::from(byte)]);
        points.contains(&shares.sum()) && keys.contains(&KeyPair::from_secret(*guess).public)
    })
}

#[cfg(test)]
mod tests {
    use rand::SeedableRng;
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn a_secret_is_found_by_the_key_that_dryoc_derives_from_it_and_a_near_miss_is_not() {
        let rng = &mut ChaCha8Rng::seed_from_u64(1);
        let other = KeyPair::generate(rng).public;
        let each_value = (0..=255).map(|byte| KeyPair::from_secret([byte; KEY_BYTES]));
        for pair in each_value.chain((0..100).map(|_| KeyPair::generate(rng))) {
            let mut near_miss = pair.secret;
            near_miss[7] ^= 1;
            assert_eq!(find_secret([near_miss, pair.secret], &[other, pair.public]), Some(pair.secret));
            assert_eq!(find_secret([pair.secret], &[other]), None);
        }
    }
}
