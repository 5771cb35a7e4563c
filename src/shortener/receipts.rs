//! Tokens for pages: receipts, which are signed so that any number of them take no memory, and
//! the random marks of forms.

use std::hash::Hasher;
use std::time::Duration;

use siphasher::sip128::Hasher128;
use subtle::ConstantTimeEq;

use super::Shortener;

const RECEIPT_LIFE: Duration = Duration::from_mins(15);

impl Shortener {
    /// A token that vouches for `claim` for a short while, or until a restart. It is safe in a query.
    pub fn issue_receipt(&self, claim: &[u8]) -> String {
        self.receipt(claim, self.now().saturating_add(RECEIPT_LIFE).unix())
    }

    pub fn honours_receipt(&self, claim: &[u8], receipt: &str) -> bool {
        let last_second = receipt.split('.').next().and_then(|digits| digits.parse().ok());
        last_second.filter(|last| self.now().unix() <= *last).is_some_and(|last| {
            self.receipt(claim, last).as_bytes().ct_eq(receipt.as_bytes()).into()
        })
    }

    /// Nobody can guess it, and it never comes again.
    pub fn form_token(&self) -> String {
        hex::encode(self.random.key())
    }

    fn receipt(&self, claim: &[u8], last_second: u64) -> String {
        let mut signer = self.receipt_signer;
        signer.write_u64(last_second);
        signer.write(claim);
        format!("{last_second}.{}", hex::encode(signer.finish128().as_bytes()))
    }
}
