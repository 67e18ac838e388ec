/* The list of vector types that C and C++ share. Whoever includes it defines ABELE_VECTOR_TYPE. */
#ifdef ABELE_VECTOR_TYPE
ABELE_VECTOR_TYPE(float2, float, 2)
ABELE_VECTOR_TYPE(float4, float, 4)
ABELE_VECTOR_TYPE(char2, char, 2)
ABELE_VECTOR_TYPE(char4, char, 4)
ABELE_VECTOR_TYPE(uchar2, unsigned char, 2)
ABELE_VECTOR_TYPE(uchar4, unsigned char, 4)
ABELE_VECTOR_TYPE(short2, short, 2)
ABELE_VECTOR_TYPE(short4, short, 4)
ABELE_VECTOR_TYPE(ushort2, unsigned short, 2)
ABELE_VECTOR_TYPE(ushort4, unsigned short, 4)
ABELE_VECTOR_TYPE(int2, int, 2)
ABELE_VECTOR_TYPE(int4, int, 4)
ABELE_VECTOR_TYPE(uint2, unsigned, 2)
ABELE_VECTOR_TYPE(uint4, unsigned, 4)
ABELE_VECTOR_TYPE(long2, int, 2)
ABELE_VECTOR_TYPE(long4, int, 4)
ABELE_VECTOR_TYPE(longlong2, long long, 2)
#undef ABELE_VECTOR_TYPE
#endif
