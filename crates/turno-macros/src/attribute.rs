use jiff::{Span, SpanRelativeTo};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::meta::ParseNestedMeta;
use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{
    DeriveInput, Expr, Ident, LitInt, LitStr, Member, Token, Type, bracketed, parenthesized, token,
};

const OPTIONS: &str = "kind, aliases, queue, priority, attempts, backoff, max_backoff, timeout, once, window, unique, output";

/// What the `#[job(..)]` attributes of a type say.
#[derive(Default)]
pub(crate) struct JobAttribute {
    pub(crate) kind: Option<Name>,
    pub(crate) aliases: Vec<Name>,
    pub(crate) queue: Option<Name>,
    pub(crate) priority: Option<Expr>,
    pub(crate) attempts: Option<u32>,
    pub(crate) backoff: Option<Time>,
    pub(crate) max_backoff: Option<Time>,
    pub(crate) timeout: Option<Time>,
    pub(crate) key: Option<KeyAttribute>,
    pub(crate) window: Option<Time>,
    pub(crate) output: Option<Type>,
}

pub(crate) struct KeyAttribute {
    /// `once` or `unique`.
    pub(crate) rule: Ident,
    pub(crate) fields: Vec<Member>,
}

impl JobAttribute {
    pub(crate) fn parse(input: &DeriveInput) -> syn::Result<Self> {
        let mut job = Self::default();
        for attribute in input.attrs.iter().filter(|attribute| attribute.path().is_ident("job")) {
            attribute.parse_nested_meta(|option| job.set(&option))?;
        }
        match &job.window {
            Some(window) if job.key.as_ref().is_none_or(|key| key.rule != "once") => {
                Err(syn::Error::new(
                    window.span,
                    "`window` is how long a `once` key holds: add `once = FIELD`",
                ))
            }
            _ => Ok(job),
        }
    }

    fn set(&mut self, option: &ParseNestedMeta<'_>) -> syn::Result<()> {
        let name = option.path.require_ident()?;
        match name.to_string().as_str() {
            "kind" => set_once(option, &mut self.kind, Name::parse),
            "queue" => set_once(option, &mut self.queue, Name::parse),
            "priority" => set_once(option, &mut self.priority, Expr::parse),
            "attempts" => set_once(option, &mut self.attempts, attempts),
            "backoff" => set_once(option, &mut self.backoff, Time::parse),
            "max_backoff" => set_once(option, &mut self.max_backoff, Time::parse),
            "timeout" => set_once(option, &mut self.timeout, Time::parse),
            "window" => set_once(option, &mut self.window, Time::parse),
            "output" => set_once(option, &mut self.output, Type::parse),
            "once" | "unique" if self.key.is_some() => {
                Err(option.error("a job has one key: `once` or `unique`"))
            }
            "once" | "unique" => set_once(option, &mut self.key, |input| {
                Ok(KeyAttribute { rule: name.clone(), fields: fields(input)? })
            }),
            "aliases" => {
                let list;
                let value = option.value()?;
                bracketed!(list in value);
                self.aliases.extend(Punctuated::<Name, Token![,]>::parse_terminated(&list)?);
                Ok(())
            }
            _ => {
                Err(option.error(format!("`{name}` is not an option of a job; they are {OPTIONS}")))
            }
        }
    }
}

fn set_once<T>(
    option: &ParseNestedMeta<'_>,
    slot: &mut Option<T>,
    parse: impl FnOnce(ParseStream<'_>) -> syn::Result<T>,
) -> syn::Result<()> {
    if slot.is_some() {
        return Err(option.error("this option is set twice"));
    }
    *slot = Some(parse(option.value()?)?);
    Ok(())
}

fn attempts(input: ParseStream<'_>) -> syn::Result<u32> {
    let number: LitInt = input.parse()?;
    match number.base10_parse()? {
        0 => Err(syn::Error::new(
            number.span(),
            "0 would never run the job; use 1 to run it without retries",
        )),
        attempts => Ok(attempts),
    }
}

/// One field, or several in parentheses.
fn fields(input: ParseStream<'_>) -> syn::Result<Vec<Member>> {
    if !input.peek(token::Paren) {
        return Ok(vec![input.parse()?]);
    }
    let list;
    parenthesized!(list in input);
    Ok(Punctuated::<Member, Token![,]>::parse_separated_nonempty(&list)?.into_iter().collect())
}

/// A kind or a queue, checked now rather than at the first enqueue.
pub(crate) struct Name(LitStr);

impl Parse for Name {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let literal: LitStr = input.parse()?;
        let name = literal.value();
        if !(1..=255).contains(&name.len()) || name.chars().any(char::is_control) {
            return Err(syn::Error::new(literal.span(), "use 1 to 255 bytes of printable text"));
        }
        Ok(Self(literal))
    }
}

impl ToTokens for Name {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        self.0.to_tokens(tokens);
    }
}

/// A length of time, such as `"30s"` or `"2h 30m"`.
pub(crate) struct Time {
    duration: std::time::Duration,
    span: proc_macro2::Span,
}

impl Parse for Time {
    fn parse(input: ParseStream<'_>) -> syn::Result<Self> {
        let literal: LitStr = input.parse()?;
        let parsed = literal
            .value()
            .parse::<Span>()
            .and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
        match parsed {
            Ok(duration) if duration.is_positive() => {
                Ok(Self { duration: duration.unsigned_abs(), span: literal.span() })
            }
            _ => Err(syn::Error::new(
                literal.span(),
                "use a time above zero, such as \"30s\", \"2h 30m\" or \"7d\"",
            )),
        }
    }
}

impl ToTokens for Time {
    fn to_tokens(&self, tokens: &mut TokenStream) {
        let (seconds, nanoseconds) = (self.duration.as_secs(), self.duration.subsec_nanos());
        tokens.extend(quote!(::core::time::Duration::new(#seconds, #nanoseconds)));
    }
}
