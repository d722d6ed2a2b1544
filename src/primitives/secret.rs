//! What counts as a secret. A value is one because of its name, whatever it looks like.

/// A word with one of these endings names a secret in any company, as in `PGPASSWORD`.
const SECRET_ENDINGS: [&str; 11] = [
    "secret",
    "secrets",
    "password",
    "passwd",
    "passphrase",
    "credentials",
    "webhook",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
];

/// Beside one of these words, a token is a piece of text, and a key is attention's or a
/// dictionary's, or the name is that of a file: `pad_token`, `key_dim`, `obs_key`, `key_file`.
const TRAINING_WORDS: &str = "bos cls eos mask pad sep unk special \
    batch budget count dim drop dropout length len limit loss max min num per size \
    cache column error image input label metric obs observation reward sort text \
    dir file path";

/// Whether a variable, a flag or a config's key of this name holds a secret.
///
/// Whole words count, so `WANDB_API_KEY`, `--hf-token` and `db.apiKey` do, and `max_tokens`,
/// `tokenizer` and `monkey` do not.
pub fn is_secret_name(name: &str) -> bool {
    let words = words_of(name);
    let is_about_training = words
        .iter()
        .any(|word| TRAINING_WORDS.split(' ').any(|known| known == word));
    words.iter().any(|word| {
        let is_key_or_token = word == "key" || word.ends_with("token");
        (is_key_or_token && !is_about_training)
            || SECRET_ENDINGS.iter().any(|ending| word.ends_with(ending))
    })
}

/// The words in lower case. One ends at anything but a letter, and before the `K` of `apiKey`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for character in name.chars() {
        if follows_lower_case && character.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(character);
        follows_lower_case = character.is_lowercase();
    }
    spaced
        .split(|character: char| !character.is_alphabetic())
        .map(str::to_lowercase)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::is_secret_name;

    #[test]
    fn a_secret_is_known_by_a_whole_word_of_its_name() {
        let secrets = "WANDB_API_KEY HF_TOKEN --hf_token --hub-token hub.token apiKey APIKEY \
            KEY token2 HF_TOKEN_WRITE HFTOKEN PGPASSWORD db.password client_secret SECRET_KEY \
            AWS_SECRET_ACCESS_KEY SLACK_WEBHOOK_URL IMAGE_REGISTRY_PASSWORD";
        for name in secrets.split(' ') {
            assert!(is_secret_name(name), "{name}");
        }
        let others = "max_tokens tokenizer monkey TOKENIZERS_PARALLELISM DEVICE LOG_EVERY \
            pad_token eos_token_id key_dim num_key_value_heads obs_key keypoints secretary PWD";
        for name in others.split(' ') {
            assert!(!is_secret_name(name), "{name}");
        }
    }
}
