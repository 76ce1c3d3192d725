//! The `Job` derive. Use it through the `turno` crate, where it is documented.

mod attribute;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, parse_macro_input};

use crate::attribute::{JobAttribute, KeyAttribute};

/// Implements `Job` from a `#[job(..)]` attribute.
#[proc_macro_derive(Job, attributes(job))]
pub fn derive_job(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    expand(&parse_macro_input!(input)).unwrap_or_else(syn::Error::into_compile_error).into()
}

fn expand(input: &DeriveInput) -> syn::Result<TokenStream> {
    let job = JobAttribute::parse(input)?;
    let Some(kind) = &job.kind else {
        let message = "a job needs a kind, which is stored and so outlives renames: add `#[job(kind = \"…\")]`";
        return Err(syn::Error::new_spanned(&input.ident, message));
    };
    let aliases = &job.aliases;
    let queue = job.queue.iter();
    let priority = job.priority.iter();
    let policy = policy(&job);
    let output = job.output.as_ref().map_or(quote!(()), ToTokens::to_token_stream);
    let key = job.key.as_ref().map(|key| key_method(key, &job));

    let name = &input.ident;
    let (impl_generics, type_generics, where_clause) = input.generics.split_for_impl();
    Ok(quote! {
        #[automatically_derived]
        impl #impl_generics ::turno::Job for #name #type_generics #where_clause {
            const KIND: &'static str = #kind;
            const ALIASES: &'static [&'static str] = &[#(#aliases),*];
            #(const QUEUE: &'static str = #queue;)*
            #(const PRIORITY: i16 = #priority;)*
            const POLICY: ::turno::Policy = #policy;
            type Output = #output;
            #key
        }
    })
}

fn policy(job: &JobAttribute) -> TokenStream {
    let backoff = job.backoff.as_ref().map_or(quote!(new()), |first| quote!(exponential(#first)));
    let (cap, attempts, timeout) =
        (job.max_backoff.iter(), job.attempts.iter(), job.timeout.iter());
    quote! {
        ::turno::Policy::new()
            .backoff(::turno::Backoff::#backoff #(.up_to(#cap))*)
            #(.attempts(#attempts))*
            #(.timeout(#timeout))*
    }
}

fn key_method(key: &KeyAttribute, job: &JobAttribute) -> TokenStream {
    let KeyAttribute { rule, fields } = key;
    let value = match &fields[..] {
        [field] => quote!(&self.#field),
        fields => quote!((#(&self.#fields),*)),
    };
    let window = job.window.iter();
    quote! {
        fn key(&self) -> ::core::result::Result<::core::option::Option<::turno::Key>, ::turno::Error> {
            ::turno::Key::#rule(#value) #(.map(|key| key.map(|key| key.window(#window))))*
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mistake_is_refused_with_its_remedy() {
        let mistakes = [
            ("", "a job needs a kind"),
            (r#"kind = """#, "use 1 to 255 bytes"),
            (r#"kind = "a", kind = "b""#, "set twice"),
            (r#"kind = "a", retries = 3"#, "`retries` is not an option of a job; they are kind,"),
            (r#"kind = "a", attempts = 0"#, "use 1 to run it without retries"),
            (r#"kind = "a", timeout = "30""#, "such as \"30s\""),
            (r#"kind = "a", once = id, unique = id"#, "a job has one key"),
            (r#"kind = "a", unique = id, window = "1d""#, "add `once = FIELD`"),
        ];
        for (options, expected) in mistakes {
            let input =
                syn::parse_str(&format!("#[job({options})] struct Job {{ id: u32 }}")).unwrap();
            let refusal = expand(&input).unwrap_err().to_string();
            assert!(refusal.contains(expected), "{options}: {refusal}");
        }
    }
}
